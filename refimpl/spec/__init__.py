"""What a model is: its arguments, quantities and conventions, and their JSON form."""
