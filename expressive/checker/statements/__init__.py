"""What a certificate can assert. A statement compares itself with the facts, and puts itself into words."""
