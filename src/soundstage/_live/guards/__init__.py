"""Which live calls may be sent: reads by evidence, no change to the account in use, and no new address to contact."""
