"""The files of the Hugging Face Hub."""
