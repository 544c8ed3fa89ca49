"""What every package needs: firkin.toml, text files, the terminal and child processes.

Nothing here knows what a page is.
"""
