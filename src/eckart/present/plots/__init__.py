"""What `.plot` draws. Every plot takes `ax`, returns the axes, and leaves rcParams alone."""
