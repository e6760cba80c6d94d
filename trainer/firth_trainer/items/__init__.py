"""The steps that `train --items` adds: counting companions, and fitting the vectors to them."""
