"""The incremental resolver: which object the words so far mean."""
