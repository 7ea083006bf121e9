"""Protobuf, gRPC and gRPC-web bodies as flat facts.

A *body* holds *frames* (a raw protobuf body is one frame), and a data frame holds *fields*. Every fact cites the
bytes it came from. `decode.py` is the entry point.
"""
