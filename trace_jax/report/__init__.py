"""What a person reads: the HTML page, the exports, the commands' messages and plots."""
