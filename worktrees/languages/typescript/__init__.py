"""This package holds what Mergewright knows of TypeScript."""
