"""Turn answers into steps, as data. A project has one recipe, and its product adds the steps after the build."""
