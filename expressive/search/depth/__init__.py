"""What a shallow rival needs, as the network grows."""
