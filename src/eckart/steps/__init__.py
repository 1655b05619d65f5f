"""What is done to rows before they are centred, scaled and fitted."""
