"""These modules read and write what CI says of a commit: statuses, check runs and logs."""
