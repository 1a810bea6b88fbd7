"""logitd beside model servers, over HTTP."""
