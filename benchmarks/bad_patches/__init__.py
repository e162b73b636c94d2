"""Bad patches and honest changes for each corpus bug, judged by the gate and by a plain one."""
