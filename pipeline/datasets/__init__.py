"""Named arrays to digits and labels, once for all formats. Nothing here prints or writes."""
