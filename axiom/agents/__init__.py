"""What an agent is: its manifest, bundle, place in the store and trust."""
