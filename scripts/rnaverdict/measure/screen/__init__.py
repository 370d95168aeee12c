"""The k-mer screen: host rRNA, identified contaminants, and unidentified sequences."""
