"""Information-theoretic measures, each a little algebra on Gaussian sums.

A measure's public function checks its arguments and turns them into `Parzen` estimates
(`arguments`). The formula beneath it takes those, and returns a value with its gradients.
"""
