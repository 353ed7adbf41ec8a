"""The kernel for each op: Python that makes room for the results and launches kernels/*.cu.

They take a Context after their tensors. Where the array op is given a projection's result, these
take the product and its bias apart, and add the two while they read them: see deferred.py.
"""
