"""The model of which event comes next: a decoder, read by intervening on its input."""
