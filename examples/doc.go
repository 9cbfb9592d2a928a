// Package examples holds the scripts and trajectories that the manual uses. Its tests run them, and the manual's commands.
package examples
