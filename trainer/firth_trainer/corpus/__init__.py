"""From files to word ids on disk. Every method reads its corpus through this package."""
