"""What runs inside a worker, beside a provider. The orchestrator never passes a provider to any of it."""
