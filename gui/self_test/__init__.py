"""`antipode --self-test`: proof that an installation works, on the synthetic sample."""
