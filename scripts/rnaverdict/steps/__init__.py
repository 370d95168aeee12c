"""One typed function for each rule that runs Python, with paths as inputs and outputs."""
