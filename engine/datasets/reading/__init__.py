"""From files whose fields have roles to a `Dataset`, with or without a preview."""
