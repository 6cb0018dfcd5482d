"""The sandbox. It runs one function in one confined process and knows nothing of agents or models."""
