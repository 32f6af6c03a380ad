"""Results that people keep in a spreadsheet."""
