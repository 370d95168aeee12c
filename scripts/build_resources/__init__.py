"""Build scripts for the files in resources/. They are not part of the installed package."""
