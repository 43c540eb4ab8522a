"""Plans a Meson build. meson/meson.build sends facts, and makes variables of the lists that come back."""
