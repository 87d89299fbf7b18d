"""A folder that a camera drops images into."""
