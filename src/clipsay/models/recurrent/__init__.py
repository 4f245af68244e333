"""What the two papers' models share: a recurrent decoder, its training and its captioner."""
