"""This package gathers what agents are told about a repository before they start."""
