"""Embeds cards in Croissant files, READMEs and web pages."""
