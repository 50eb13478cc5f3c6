"""One reader per format. Vendor knowledge ends here."""
