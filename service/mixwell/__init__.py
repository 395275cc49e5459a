"""Mixwell: what did each channel really do, and what should we do next?"""
