"""This package runs each contract's worker, hop by hop, until its work passes or it stops."""
