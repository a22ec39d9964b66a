"""Every public function and command beside its best peer, on graphs that nothing was tuned to."""
