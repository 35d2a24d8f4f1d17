apiVersion: v2
name: priorities
version: 1.2.0
