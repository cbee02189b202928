"""Line-scan cameras in the service: live ones, and folders that their software records into."""
