"""The spiders that come with Firkin."""
