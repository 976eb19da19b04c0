"""Files and text as people write them: networks, masks, weights, templates and edges."""
