"""Files of single cells: 10x's, and AnnData's."""
