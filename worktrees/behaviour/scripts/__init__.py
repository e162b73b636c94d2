"""This package runs JavaScript and TypeScript tests with varied inputs."""
