"""What methods of several families build on."""
