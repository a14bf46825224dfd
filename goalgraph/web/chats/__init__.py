"""What the web app keeps and does: chats, their runs, agent presets and saved graphs. It knows no HTTP."""
