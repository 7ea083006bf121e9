"""Making recordings, and making them safe to share."""
