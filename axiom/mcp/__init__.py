"""Skills and installed tools, served over the Model Context Protocol."""
