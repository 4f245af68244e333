"""Finding shots by a description, from the features that captioning already paid for."""
