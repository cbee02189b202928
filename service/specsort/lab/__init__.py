"""A quality-control lab's day: samples, checks, holds and the records of them."""
