"""Reading every digit in a picture, with the network that training/ makes."""
