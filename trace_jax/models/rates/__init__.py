"""The model of when events happen: each recent event, in a sequence or a linked one, may add to a type's rate."""
